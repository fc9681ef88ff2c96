package cli

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// This file has what the commands that change the installation share.

// lockTimeout outlasts any other command that is changing the installation.
const lockTimeout = 2 * time.Minute

// remover returns an installer that has no program to install.
func (c *command) remover() *install.Installer {
	return &install.Installer{Machine: c.machine, Profile: c.profile, Detect: c.detectWith, Service: c.service}
}

// installer returns an installer of the running program.
func (c *command) installer() (*install.Installer, error) {
	self, err := c.machine.OpenSelf()
	if err != nil {
		return nil, fmt.Errorf("reading this program: %w", err)
	}
	in := c.remover()
	in.Self = install.NewProgram(self, self.Size())
	return in, nil
}

// logPath returns the log that the node's config names, or "" if that is turned off.
func (c *command) logPath(in *install.Installer) string {
	return c.find(in.Runtime).LogPath(c.machine.DefaultLog())
}

// carryOut prints a plan, takes its steps and logs each. In a dry run it only prints them.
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
