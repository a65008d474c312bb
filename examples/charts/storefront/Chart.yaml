apiVersion: v2
name: storefront
description: A small web site served by nginx
type: application
version: 1.0.0
appVersion: "1.28"
kubeVersion: ">=1.25.0-0"
