package subnetenv

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

const (
	clean = "FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"
	dual  = "FLANNEL_NETWORK=10.1.0.0/16,10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\n" +
		"FLANNEL_IPV6_NETWORK=fd00:42::/56\nFLANNEL_IPV6_SUBNET=fd00:42:0:2::1/64\nFLANNEL_MTU=1430\nFLANNEL_IPMASQ=false\n"
)

func edit(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }

func utf16(ascii string) string { return strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }

// saved lists ways of saving clean, and a word of the quirk. flannel reads those without one.
var saved = []struct{ name, data, quirk string }{
	{"as written", clean, ""},
	{"no last newline", strings.TrimSpace(clean), ""},
	{"CRLF", edit("\n", "\r\n"), ""},
	{"comments", "# lease\n\n" + clean + "  # end", ""},
	{"unknown key", clean + "FLANNEL_BACKEND=vxlan\n", ""},
	{"repeated key", "FLANNEL_MTU=9000\n" + clean, ""},
	{"BOM", "\ufeff" + clean, "byte order mark"},
	{"UTF-16", "\xff\xfe" + utf16(edit("\n", "\r\n")), "UTF-16"},
	{"CR", edit("\n", "\r"), "carriage return"},
	{"double quotes", edit("1450", `"1450"`), "line 3"},
	{"single quotes", edit("true", "'true'"), "line 4"},
	{"spaces", edit("=", " = "), "line 1"},
	{"trailing space", edit("true", "true "), "line 4"},
	{"export", edit("FLANNEL", "export FLANNEL"), "line 1"},
	{"inline comment", edit("1450", `"1450" # less 50`), "line 3"},
	{"True", edit("true", "True"), "line 4"},
	{"quoted whole", "\"" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\"\n\"") + "\"\n", "line 1"},
	{"set", edit("FLANNEL", "set FLANNEL"), "line 1"},
	{"a key alone", clean + "FLANNEL_MTU\n", "line 5"},
	{"lower case", strings.ToLower(clean), "line 1"},
}

func TestWaysOfSaving(t *testing.T) {
	for _, tc := range saved {
		t.Run(tc.name, func(t *testing.T) {
			env, err := Parse([]byte(tc.data))
			if err != nil || env.String() != clean {
				t.Errorf("got %q, %v", env, err)
			}
			if (env.Quirk == "") != (tc.quirk == "") || !strings.Contains(env.Quirk, tc.quirk) {
				t.Errorf("quirk %q, want %q", env.Quirk, tc.quirk)
			}
		})
	}
}

func mustParse(t *testing.T, data string) Env {
	t.Helper()
	env, err := Parse([]byte(data))
	if err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	return env
}

func TestDualStack(t *testing.T) {
	env := mustParse(t, dual)
	if len(env.IPv4.Networks) != 2 {
		t.Errorf("the IPv4 networks are %v, want two", env.IPv4.Networks)
	}
	if env.IPv6.Subnet.String() != "fd00:42:0:2::1/64" {
		t.Errorf("the IPv6 lease is %s", env.IPv6.Subnet)
	}
	if env.IPMasq {
		t.Error("IPMasq is true")
	}
	if env.String() != dual {
		t.Errorf("it is written as %q", env)
	}
}

func TestASpaceInAListIsAQuirk(t *testing.T) {
	env := mustParse(t, strings.ReplaceAll(dual, ",", ", "))
	if env.String() != dual {
		t.Errorf("it is written as %q", env)
	}
	if env.Quirk == "" {
		t.Error("there is no quirk")
	}
}

func TestEveryCutIsIncomplete(t *testing.T) {
	for _, whole := range []string{strings.TrimSpace(clean), strings.TrimSpace(dual), "\xff\xfe" + utf16(strings.TrimSpace(clean))} {
		for n := range len(whole) {
			if _, err := Parse([]byte(whole[:n])); !errors.Is(err, ErrIncomplete) {
				t.Errorf("%q: got %v", whole[:n], err)
			}
		}
	}
}

func TestErrorsNameKeyAndLine(t *testing.T) {
	for _, tc := range []struct{ name, data, want string }{
		{"no prefix length", edit("10.42.2.1/24", "10.42.2.1"), `line 2: FLANNEL_SUBNET: "10.42.2.1" is not an IPv4 CIDR`},
		{"IPv6 in an IPv4 key", edit("10.42.2.1/24", "fd00::1/64"), `line 2: FLANNEL_SUBNET: "fd00::1/64" is not an IPv4 CIDR`},
		{"a lease outside the network", edit("10.42.2.1/24", "10.9.2.1/24"), "line 2: FLANNEL_SUBNET: 10.9.2.1/24 is outside the network 10.42.0.0/16"},
		{"a lease wider than the network", edit("10.42.2.1/24", "10.42.2.1/8"), "line 2: FLANNEL_SUBNET: 10.42.2.1/8 is outside the network 10.42.0.0/16"},
		{"a trailing comma", edit("/16", "/16,"), `line 1: FLANNEL_NETWORK: "" is not an IPv4 CIDR`},
		{"a negative MTU", edit("1450", "-1"), `line 3: FLANNEL_MTU: "-1" is not a number of bytes`},
		{"cut off in the last word", edit("true\n", "tr"), `line 4: FLANNEL_IPMASQ: "tr" is neither true nor false: the file is incomplete`},
		{"no equals sign", edit("FLANNEL_MTU=", "MTU "), `line 3: "MTU 1450" is not KEY=value`},
		{"no MTU", edit("FLANNEL_MTU=1450\n", ""), "FLANNEL_MTU is missing: the file is incomplete"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := Parse([]byte(tc.data))
			if parseErr, ok := errors.AsType[*Error](err); !ok || parseErr.Error() != tc.want {
				t.Errorf("%q: got %v, want %s", tc.data, err, tc.want)
			}
		})
	}
}

func TestLoadRefusesByName(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "subnet.env")
	for _, tc := range []struct {
		name string
		size int
		want error
	}{
		{"at the limit", MaxSize, nil},
		{"one byte over", MaxSize + 1, textfile.ErrTooLarge},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if err := os.WriteFile(path, []byte(clean+strings.Repeat("#", tc.size-len(clean))), 0o644); err != nil {
				t.Fatal(err)
			}
			if _, err := Load(path); !errors.Is(err, tc.want) {
				t.Errorf("%d bytes: got %v, want %v", tc.size, err, tc.want)
			}
		})
	}
	if _, err := Load(dir); !errors.Is(err, textfile.ErrNotRegular) || !strings.Contains(err.Error(), dir) {
		t.Errorf("a folder: got %v", err)
	}
}

// FuzzParse checks that whatever is accepted has a clean copy that means the same.
func FuzzParse(f *testing.F) {
	f.Add([]byte(dual))
	for _, tc := range saved {
		f.Add([]byte(tc.data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		env, err := Parse(data)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok || strings.ContainsAny(err.Error(), "\r\n") {
				t.Fatalf("error %q", err)
			}
			return
		}
		again, err := Parse([]byte(env.String()))
		if err != nil || again.Quirk != "" || again.String() != env.String() {
			t.Fatalf("the copy %q reads as %#v, %v", env, again, err)
		}
		// flannel's plugin finds a key only in this spelling, at the start of a line.
		if env.Quirk == "" && env.IPMasq && !strings.Contains("\n"+string(data), "\nFLANNEL_IPMASQ=true") {
			t.Fatal("flannel would miss IPMASQ, but there is no quirk")
		}
	})
}

func TestWhatFlannelPassesOverOnlyWarns(t *testing.T) {
	for _, tc := range []struct {
		name, data string
		wantIPMasq bool
	}{
		{"EOF", clean + "EOF\n", true},
		{"a batch file's remark", "REM x\r\n" + clean + "ECHO is on.", true},
		{"trailing NULs", clean + "\x00\x00\x00", true},
		{"a line appended in UTF-16", clean + utf16("FLANNEL_MTU=9000\r\n"), true},
		{"a line that flannel does not read", clean + "set FLANNEL_MTU=9000\n", true},
		{"IPMASQ is 0", edit("true\n", "0"), false},
		{"IPMASQ is empty", edit("true", ""), false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			env := mustParse(t, tc.data)
			if env.MTU != 1450 {
				t.Errorf("the MTU is %d, want 1450", env.MTU)
			}
			if env.IPMasq != tc.wantIPMasq {
				t.Errorf("IPMasq is %t", env.IPMasq)
			}
			if env.Quirk != "" {
				t.Errorf("there is a quirk: %s", env.Quirk)
			}
			if env.Warning == "" {
				t.Error("there is no warning")
			}
		})
	}
}

func TestWhatFlannelAcceptsAndMisreads(t *testing.T) {
	for _, tc := range []struct {
		name, data  string
		losesIPMasq bool
	}{
		{"True", edit("true", "True"), true},
		{"true in quotes", edit("true", `"true"`), true},
		{"a later line puts it right", edit("true", "True") + "FLANNEL_IPMASQ=true\n", false},
		{"flannel rejects a byte order mark", "\ufeff" + edit("true", "True"), false},
		{"flannel rejects spaces", edit("=", " = "), false},
		{"half a lease for IPv6", clean + "FLANNEL_IPV6_NETWORK=fd00::/56\n", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			env := mustParse(t, tc.data)
			if env.LosesIPMasq != tc.losesIPMasq {
				t.Errorf("LosesIPMasq is %t", env.LosesIPMasq)
			}
			if env.String() != clean {
				t.Errorf("it is written as %q", env)
			}
		})
	}
}

func TestWaitAcceptsALeaseOutsideTheNetwork(t *testing.T) {
	path := filepath.Join(t.TempDir(), "subnet.env")
	if err := os.WriteFile(path, []byte("FLANNEL_NETWORK=10.244.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if env, err := Wait(ctx, path); err != nil || env.MTU != 1450 {
			t.Errorf("got %+v, %v", env, err)
		}
	})
}

func TestACacheOpensTheFileOnlyWhenItsSizeOrTimeHasChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "subnet.env")
	then := time.Now().Add(-time.Hour)
	var cache Cache
	for _, step := range []struct {
		mtu     string
		written time.Time
		want    uint32
	}{
		{mtu: "1450", written: then, want: 1450},
		{mtu: "1400", written: then, want: 1450},                  // The size and the time are the same.
		{mtu: "1400", written: then.Add(time.Second), want: 1400}, // Only the time has changed.
		{mtu: "900", written: then.Add(time.Second), want: 900},   // Only the size has changed.
	} {
		content := "FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_IPMASQ=true\nFLANNEL_MTU=" + step.mtu + "\n"
		if err := errors.Join(os.WriteFile(path, []byte(content), 0o644), os.Chtimes(path, step.written, step.written)); err != nil {
			t.Fatal(err)
		}
		if env, err := cache.Load(path); env.MTU != step.want || err != nil {
			t.Errorf("%+v: got %d, %v", step, env.MTU, err)
		}
	}
}
