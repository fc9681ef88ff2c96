package netconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// fromString returns a setter for a key whose value is a string.
func fromString(set func(*Settings, string) error) setter {
	return func(s *Settings, value json.RawMessage) error {
		var v string
		if err := json.Unmarshal(value, &v); err != nil {
			return wrongType("a string", value)
		}
		return set(s, v)
	}
}

// fromList returns a setter for a key whose value is a list of strings.
// The setter adds every valid item, and returns the first fault.
func fromList(add func(*Settings, string) error) setter {
	return func(s *Settings, value json.RawMessage) error {
		var list []string
		if err := json.Unmarshal(value, &list); err != nil {
			return wrongType("a list of strings", value)
		}
		var firstErr error
		for _, v := range list {
			err := add(s, v)
			if firstErr == nil {
				firstErr = err
			}
		}
		return firstErr
	}
}

func wrongType(want string, got json.RawMessage) error {
	return fmt.Errorf("must be %s, not %.40s", want, text.Redact(string(got)))
}

func setTimeout(s *Settings, value json.RawMessage) error {
	var v string
	if err := json.Unmarshal(value, &v); err != nil {
		// It is not a string, but it may be a number of seconds.
		v = string(value)
	}
	d, err := ParseDuration(v)
	if err != nil {
		return err
	}
	if d > maxTimeout {
		return fmt.Errorf("%.40s is over the limit of %.0fs", v, maxTimeout.Seconds())
	}
	s.Timeout = d
	return nil
}

func setOnTimeout(s *Settings, v string) error {
	choice, err := oneOf(v, []string{"fail", "delegate"})
	s.DelegateOnTimeout = choice == "delegate"
	return err
}

// setPlugin refuses both kinds of slash, because libcni lets "../x" through on Windows.
func setPlugin(s *Settings, v string) error {
	if strings.Trim(v, ". ") == "" || strings.ContainsAny(v, "/\\:\x00") {
		return fmt.Errorf("%s is not a bare file name, such as %q", text.Quote(v), s.Plugin)
	}
	s.Plugin = v
	return nil
}

func setGateOnly(s *Settings, value json.RawMessage) error {
	if err := json.Unmarshal(value, &s.GateOnly); err != nil {
		// DEL goes on despite the fault, and should take a quoted "true" as meant. What is no boolean counts as false.
		s.GateOnly, _ = strconv.ParseBool(strings.Trim(string(value), `"`))
		return wrongType("true or false", value)
	}
	return nil
}

func setNetwork(s *Settings, v string) error {
	s.Network = v
	return nil
}

func setNetworkType(s *Settings, v string) error {
	if v == "" {
		return nil
	}
	choice, err := oneOf(v, []string{string(hnsready.Overlay), string(hnsready.L2Bridge)})
	s.NetworkType = hnsready.Type(choice)
	return err
}

func setNodeIP(s *Settings, v string) error {
	if v == "" {
		return nil
	}
	prefix, err := ParseIP(v)
	s.NodeIP = prefix
	return err
}

func setInterface(s *Settings, v string) error {
	s.Interface = v
	return nil
}

func addFile(s *Settings, v string) error {
	if v == "" {
		return errors.New("has an empty path")
	}
	s.Files = append(s.Files, v)
	return nil
}

// addSkip takes any name, since doctor's findings can be skipped too. doctor reports the names that are unknown.
func addSkip(s *Settings, v string) error {
	s.Skip = append(s.Skip, strings.ToLower(v))
	return nil
}

func setSource(s *Settings, v string) error {
	s.Source = v
	return nil
}

func setLogFile(s *Settings, v string) error {
	s.LogFile = v
	return nil
}
