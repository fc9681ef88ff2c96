package install

// PodValues are those values of the chart's pod that an operator can switch off on one node.
type PodValues struct {
	Mode              string `json:"mode"`
	HasObserveTimeout bool   `json:"hasObserveTimeout,omitempty"`
	Repair            bool   `json:"repair"`
}

// SettingsForPod returns the settings that the chart's pod stores when its flags ask for wanted, and a notice for
// each of its values that it does not apply. Call it after [Installer.Load] and before [Installer.PlanChange].
//
// A pod starts again at every reboot. So it leaves a node that an operator has switched off since the last pod ran,
// unless its own value differs from that pod's.
func (in *Installer) SettingsForPod(wanted Settings) (s Settings, notices []string) {
	node := in.Settings
	last := in.Record.Pod
	in.Record.Pod = PodValues{Mode: wanted.Mode, HasObserveTimeout: wanted.ObserveTimeout != nil, Repair: wanted.Repair}

	s = wanted
	if wanted.Mode == last.Mode && isSwitchedOff(node, last) {
		s.Mode = Observe
		s.ObserveTimeout = node.ObserveTimeout
		notices = append(notices, "this node was switched to observe by hand, and stays so until "+
			"the chart's mode changes, or you run install --enforce here")
	}
	if wanted.Repair && last.Repair && !node.Repair {
		s.Repair = false
		notices = append(notices, "repair was turned off on this node by hand, and stays so until "+
			"the chart's repair changes, or you run install --repair here")
	}
	return s, notices
}

// isSwitchedOff reports whether install --observe has ended a hold that the last pod asked for.
func isSwitchedOff(node Settings, last PodValues) bool {
	if node.Mode != Observe {
		return false
	}
	if last.Mode == Enforce {
		return true
	}
	return last.HasObserveTimeout && node.ObserveTimeout == nil
}

// PlanServiceStart plans to start the service if it is down. It leaves one that an operator has disabled or removed.
func (in *Installer) PlanServiceStart() Plan {
	if in.ownService() == nil || in.Service.IsRunning() || !in.Service.StartsAtBoot() {
		return Plan{}
	}
	return Plan{Steps: []Step{in.serviceStart()}}
}
