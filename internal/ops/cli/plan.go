package cli

import (
	"fmt"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func (c *command) installer() (*install.Installer, error) {
	self, err := install.OpenSelf()
	if err != nil {
		return nil, fmt.Errorf("reading this program: %w", err)
	}
	return &install.Installer{Machine: c.machine, Profile: c.profile, Detect: c.detectWith, Service: c.service,
		Self: self}, nil
}

func (c *command) logPath(in *install.Installer) string {
	return c.find(in.Runtime.Dirs).LogPath(c.machine.DefaultLog())
}

// carryOut prints a plan, and logs each step that it takes.
func (c *command) carryOut(in *install.Installer, plan install.Plan, dryRun bool) error {
	for _, warning := range plan.Warnings {
		c.say("warning: " + warning)
	}
	for _, change := range plan.Changes {
		c.say(change)
	}
	if dryRun {
		for _, step := range plan.Steps {
			c.say("would " + step.Description)
		}
		return nil
	}
	log := eventlog.New(c.logPath(in), eventlog.Caller{Verb: c.flags.Name(), Boot: c.machine.Clock().BootedThen})
	defer log.Close()
	return plan.Apply(func(step install.Step) {
		c.say("done: " + step.Description)
		log.Add(eventlog.Reconciled, hnsready.Verdict{Seen: step.Description}, 0)
	})
}
