package services

// CommandLine is nil.
func CommandLine(string) []string { return nil }

// Services is nil.
func (Registry) Services() []Service { return nil }
