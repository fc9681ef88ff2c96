package install

import (
	"errors"
	"os"
	"testing"
)

// fakeService fails one kind of request.
type fakeService struct {
	line      []string
	isRunning bool
	fails     string
	stops     int
}

func (s *fakeService) do(request string, change func()) error {
	if s.fails == request {
		return errors.New("access denied")
	}
	change()
	return nil
}

func (s *fakeService) CommandLine() []string     { return s.line }
func (s *fakeService) IsRunning() bool           { return s.isRunning }
func (s *fakeService) Register(l []string) error { return s.do("register", func() { s.line = l }) }
func (s *fakeService) Start() error              { return s.do("start", func() { s.isRunning = true }) }
func (s *fakeService) Delete() error             { return s.do("delete", func() { s.line = nil }) }
func (s *fakeService) Stop() error {
	return s.do("stop", func() { s.isRunning, s.stops = false, s.stops+1 })
}

func TestAnUpgradeLeavesTheServiceRunningWhateverFails(t *testing.T) {
	for _, fails := range []string{"", "the disk", "stop", "register"} {
		for _, wasRunning := range []bool{true, false} {
			n := newNode(t)
			in := n.installer("v2", flags("service"))
			n.Write("settings/calico-win"+exe, "v1")
			s := &fakeService{line: []string{in.serviceProgram(), "service", "--repair"}, isRunning: wasRunning, fails: fails}
			if in.Service = s; fails == "the disk" {
				in.Self = NewProgram(fullDisk{}, 9)
			}
			err := in.PlanService().Apply(func(Step) {})
			program := n.Read("settings/calico-win" + exe)
			if !s.isRunning || (err == nil) != (fails == "") || program != "v2" && (program != "v1" || err == nil) || fails == "the disk" && s.stops > 0 {
				t.Errorf("if %q fails: %v, with %+v and the program %q", fails, err, s, program)
			}
		}
	}
}

func TestAServiceWhoseModeIsLostOnlyObserves(t *testing.T) {
	in := newNode(t).installer("", nil)
	in.Service = &fakeService{line: []string{in.serviceProgram(), "service", "--repair", "--repair-skip=a", "--repair-skip=b=c"}}
	if err := os.Remove(SettingsPath(in.Machine)); err != nil {
		t.Fatal(err)
	}
	warnings, err := in.Load(in.Settings.Dirs())
	if got := in.Settings.String(); got != `mode observe, repair true, repairSkip ["a","b=c"], service true` || len(warnings) != 1 || err != nil {
		t.Errorf("got %s, %q, %v", got, warnings, err)
	}
}
