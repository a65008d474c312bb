greeting: hello
replicas: 1
# Everything that a later revision drops.
extras: true
