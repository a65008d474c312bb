// Package chaos is the fault suite. It breaks real processes and the links
// between them in the middle of operations, and checks that every release
// comes out right unaided.
//
// A rig is a server, an agent and five releases, which are always at five
// different verbs. In a round all five run at once, each is stopped at a step
// of its own, and then one fault strikes. A step is a request seen by a proxy
// in front of the server or the API server; the product has no hook for tests.
// The steps are learnt from a round without a fault, so they follow the product.
//
// The seed decides each round's fault, steps and delays, but not how the
// processes are scheduled. Hooks' Jobs and Pods are simulated: the suite marks
// them as succeeded.
package chaos
