# Plans a fleet file on each pull request, and applies the reviewed plan on merge.
#
# Copy it to .github/workflows/. The runner needs flotilla and gh on its PATH, and
# a way to the server. The plan's ID travels as the description of a status on the
# pull request's last commit. Require branches to be up to date before merging:
# if the fleet has changed since the review, apply refuses the plan as stale.
name: fleet

on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
    branches: [main]
    paths: [fleet/**, charts/**]

env:
  FLOTILLA_SERVER: ${{ vars.FLOTILLA_SERVER }}
  # The text of ca-cert in the server's admin.yaml, with its line breaks.
  FLOTILLA_CA_CERT: ${{ vars.FLOTILLA_CA_CERT }}
  FLOTILLA_TOKEN: ${{ secrets.FLOTILLA_TOKEN }}
  GH_TOKEN: ${{ github.token }}
  GH_REPO: ${{ github.repository }}
  PULL_REQUEST: ${{ github.event.pull_request.number }}
  COMMIT: ${{ github.event.pull_request.head.sha }}

jobs:
  plan:
    if: github.event.action != 'closed'
    runs-on: self-hosted
    permissions: {contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v5
      - name: Plan
        shell: bash
        run: |
          status=0
          flotilla plan -f fleet/fleet.yaml --ttl 7d -o json > plan.json || status=$?
          # A plan that failed on some cluster is printed too, and is worth a comment.
          plan=$(jq -er .id plan.json)
          flotilla plan show "$plan" -o markdown > plan.md
          gh pr comment "$PULL_REQUEST" --body-file plan.md --edit-last --create-if-none
          [ "$status" = 0 ] || exit "$status"
          gh api "repos/$GH_REPO/statuses/$COMMIT" -f state=success -f context=flotilla/plan -f description="$plan"

  apply:
    if: github.event.pull_request.merged
    runs-on: self-hosted
    permissions: {statuses: read}
    steps:
      - name: Apply
        shell: bash
        run: |
          plan=$(gh api "repos/$GH_REPO/commits/$COMMIT/status" --jq '.statuses[] | select(.context == "flotilla/plan") | .description')
          status=0
          flotilla apply "$plan" --idempotency-key "$COMMIT" || status=$?
          # 4 is a rollout that waits for an approval or a cluster, or left some unplanned.
          [ "$status" = 4 ] || exit "$status"
          echo "::warning::The rollout is incomplete: see flotilla rollout list"
