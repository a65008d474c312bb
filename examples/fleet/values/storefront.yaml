image:
  tag: "1.28"
replicas: 1
