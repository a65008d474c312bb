# The namespace to make. The default is the release's name.
name: ""

quota:
  pods: "20"
