// Package gate says whether to hold a pod.
//
// A look reads the node into a [Reading], a plain value, and the checks say what is true of that. Those of the
// network are package hnsready's, and this package adds files, the boot and the plugin. [Decide] says what to do
// about their verdicts, and what to remember. [Record] stores that, and a [Waiter] loops until the pod starts or
// gives up.
//
// The package knows nothing of CNI configs: it is told the node's [Needs].
package gate
