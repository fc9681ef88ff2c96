package netconf

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// oneOf returns the choice that word spells, in any case.
func oneOf(word string, choices []string) (string, error) {
	i, distance := nearest(word, choices)
	if distance > 0 {
		return "", fmt.Errorf("unknown value %.40q; the nearest valid one is %q", word, choices[i])
	}
	return choices[i], nil
}

// nearest returns the index of the choice that is the fewest edits from word, in any letter case.
func nearest(word string, choices []string) (index, distance int) {
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(word, c) }); i >= 0 {
		return i, 0
	}
	word = strings.ToLower(word[:min(len(word), 64)]) // no choice is near anything longer
	distance = math.MaxInt
	for i, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d < distance {
			index, distance = i, d
		}
	}
	return index, distance
}

// CheckSkip returns an error for the first name that is not valid.
func CheckSkip(names, valid []string) error {
	for _, name := range names {
		if _, err := oneOf(name, valid); err != nil {
			return fmt.Errorf("skip: %w", err)
		}
	}
	return nil
}
