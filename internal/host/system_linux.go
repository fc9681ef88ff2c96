package host

// System names the operating system.
func (Local) System() string { return "Linux" }
