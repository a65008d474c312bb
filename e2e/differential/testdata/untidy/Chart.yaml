name: untidy
version: 0.1.0
description: What charts in the wild get away with.
