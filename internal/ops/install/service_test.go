package install

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

// fakeService fails one kind of request.
type fakeService struct {
	line       []string
	isRunning  bool
	isDisabled bool
	fails      string
	stops      int
}

func (s *fakeService) do(request string, change func()) error {
	if s.fails == request {
		return errors.New("access denied")
	}
	change()
	return nil
}

func (s *fakeService) CommandLine() []string { return s.line }
func (s *fakeService) IsRunning() bool       { return s.isRunning }
func (s *fakeService) StartsAtBoot() bool    { return s.line != nil && !s.isDisabled }
func (s *fakeService) Start() error          { return s.do("start", func() { s.isRunning = true }) }
func (s *fakeService) Delete() error         { return s.do("delete", func() { s.line = nil }) }

func (s *fakeService) Register(line []string) error {
	return s.do("register", func() {
		s.line = line
		s.isDisabled = false
	})
}

func (s *fakeService) Stop() error {
	return s.do("stop", func() {
		if s.isRunning {
			s.stops++
		}
		s.isRunning = false
	})
}

func TestAnUpgradeLeavesTheServiceRunningWhateverFails(t *testing.T) {
	for _, tc := range []struct {
		fails       string
		wantProgram string
		wantStops   int
	}{
		{fails: "nothing", wantProgram: "v2", wantStops: 1},
		{fails: "the disk", wantProgram: "v1", wantStops: 0},
		{fails: "stop", wantProgram: "v1", wantStops: 0},
		{fails: "register", wantProgram: "v2", wantStops: 1},
	} {
		for _, wasRunning := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s fails, running %t", tc.fails, wasRunning), func(t *testing.T) {
				n := newNode(t)
				in := n.installer("v2", flags("service"))
				n.Write("settings/calico-win"+exe, "v1")
				s := &fakeService{line: []string{in.serviceProgram(), "service", "--repair"}, isRunning: wasRunning, fails: tc.fails}
				in.Service = s
				if tc.fails == "the disk" {
					in.Self = NewProgram(fullDisk{}, 9)
				}

				err := in.PlanService().Apply(func(Step) {})
				if (err == nil) != (tc.fails == "nothing") {
					t.Errorf("the error is %v", err)
				}
				if !s.isRunning {
					t.Error("the service is not running")
				}
				if program := n.Read("settings/calico-win" + exe); program != tc.wantProgram {
					t.Errorf("the program is %q, want %q", program, tc.wantProgram)
				}
				if wasRunning && s.stops != tc.wantStops {
					t.Errorf("it was stopped %d times, want %d", s.stops, tc.wantStops)
				}
			})
		}
	}
}

func TestADisabledServiceIsRegisteredAgain(t *testing.T) {
	n := newNode(t)
	in := n.installer("v1", flags("service"))
	n.Write("settings/calico-win"+exe, "v1")
	s := &fakeService{line: []string{in.serviceProgram(), "service"}, isRunning: true, isDisabled: true}
	in.Service = s
	if err := in.PlanService().Apply(func(Step) {}); err != nil {
		t.Fatal(err)
	}
	if s.isDisabled {
		t.Error("the service is still disabled")
	}
	if !s.isRunning {
		t.Error("the service is not running")
	}
}

func TestAServiceWhoseModeIsLostOnlyObserves(t *testing.T) {
	in := newNode(t).installer("", nil)
	in.Service = &fakeService{line: []string{in.serviceProgram(), "service", "--repair", "--repair-skip=a", "--repair-skip=b=c"}}
	if err := os.RemoveAll(in.Machine.SettingsDir()); err != nil {
		t.Fatal(err)
	}
	warnings, err := in.Load(in.Settings.Dirs())
	if got := in.Settings.String(); got != `mode observe, repair true, repairSkip ["a","b=c"], service true` || len(warnings) != 1 || err != nil {
		t.Errorf("got %s, %q, %v", got, warnings, err)
	}
}
