# What `flotilla-server --storage crd` keeps its store in. The server creates this
# if it is missing; apply it yourself to withhold the right to create CRDs.
# Deleting it deletes every such store in the cluster.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: records.storage.flotilla.sh
spec:
  group: storage.flotilla.sh
  scope: Namespaced
  names:
    kind: Record
    plural: records
    singular: record
    shortNames: [flr]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .metadata.labels.storage\.flotilla\.sh/kind}
        - {name: Cluster, type: string, jsonPath: .spec.cluster}
        - {name: Target, type: string, jsonPath: .spec.namespace, description: The release's namespace in its cluster.}
        - {name: Release, type: string, jsonPath: .spec.release}
        - {name: Revision, type: integer, jsonPath: .spec.revision}
        - {name: Status, type: string, jsonPath: .spec.status}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A piece of a Flotilla server's store. Only the server may change it.
          type: object
          properties:
            spec:
              type: object
              properties:
                value:
                  description: The encrypted content, in base64. The other fields are only for display.
                  type: string
                cluster: {type: string}
                namespace: {type: string}
                release: {type: string}
                revision: {type: integer}
                status: {type: string}
