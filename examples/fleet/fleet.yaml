# yaml-language-server: $schema=../../docs/fleet.schema.json
#
# A shop on every cluster. The clusters have the labels env (staging or prod)
# and region, and a few production ones have ring=canary.
apiVersion: flotilla.sh/v1

x-everywhere: &everywhere
  selector: env in (staging, prod)
  drift:
    mode: correct

releases:
  - <<: *everywhere
    name: market-tenant
    namespace: default
    chart: ../charts/tenant
    values:
      - inline:
          name: market
      - selector: env=prod
        inline:
          quota: {pods: "100"}

  - <<: *everywhere
    name: storefront
    namespace: market
    chart: ../charts/storefront
    dependsOn: [market-tenant]
    values:
      - file: values/storefront.yaml
      - selector: env=prod
        file: values/storefront-prod.yaml
      - selector: region=eu
        inline:
          greeting: Willkommen im Laden
      # A cluster's own operators have the last word.
      - configMap:
          name: storefront-overrides
          namespace: default
          optional: true
    timeout: 10m
    test: true
    retries: 1
    rollbackOnFailure: true

rollout:
  parallel: 20
  failureBudget: 2%
  offline: defer
  waves:
    - name: staging
      selector: env=staging
    - name: canary
      selector: ring=canary
      soak: 15m
    - name: first-quarter
      percent: 25
      approval: true
      soak: 30m
