package profile

// KnownError is a phrase in a real plugin's message. Calico gives all its errors one code.
type KnownError struct{ Phrase, Remedy string }

const noAddress = "no address was free for that pod: "

// KnownErrors are in the order in which they are tried.
var KnownErrors = []KnownError{
	{"Unauthorized", "the plugin's token has expired or is wrong: restart Calico's pod or node service, " +
		"which renews it, or put a new one in the plugin's kubeconfig"},
	{"error getting ClusterInformation", "the plugin cannot reach the API server: " +
		"correct the address in its kubeconfig, and see that this node can connect to it"},
	{"per host block limit", noAddress + "release leaked addresses with calicoctl ipam check, or enlarge the IP pool"},
	{"no IP addresses available", noAddress + "if that is still so, doctor's leases check fails and says why"},
	{"subnet.env", "flanneld has not written its file: read its log"},
	{"failed to find plugin", "a plugin that it calls is not in the bin folder: install it"},
}
