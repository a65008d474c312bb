count: 40
tag: "1.0"
# An image tag by service name, such as "service-7: v2". It changes one object.
tags: {}
