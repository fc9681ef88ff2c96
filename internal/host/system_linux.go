package host

// System returns the name of the operating system.
func (Local) System() string { return "Linux" }
