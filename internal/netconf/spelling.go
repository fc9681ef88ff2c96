package netconf

import (
	"fmt"
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxCompared bounds the work for a huge word. No valid name is near anything longer.
const maxCompared = 64

// CheckSkip returns an error for the first of names that is not among the valid ones.
func CheckSkip(names, valid []string) error {
	for _, name := range names {
		if _, err := oneOf(name, valid); err != nil {
			return fmt.Errorf("skip: %w", err)
		}
	}
	return nil
}

// oneOf returns the choice that word spells in any letter case, or an error that suggests the nearest one.
func oneOf(word string, choices []string) (string, error) {
	i, distance := nearest(word, choices)
	if distance > 0 {
		return "", fmt.Errorf("unknown value %.40q; the nearest valid one is %q", word, choices[i])
	}
	return choices[i], nil
}

// nearest returns the index of the choice that is the fewest edits from word, and the number of those edits.
// Letter case does not count.
func nearest(word string, choices []string) (index, distance int) {
	for i, choice := range choices {
		if strings.EqualFold(word, choice) {
			return i, 0
		}
	}
	word = strings.ToLower(word[:min(len(word), maxCompared)])
	distance = math.MaxInt
	for i, choice := range choices {
		d := levenshtein.ComputeDistance(word, strings.ToLower(choice))
		if d < distance {
			index = i
			distance = d
		}
	}
	return index, distance
}
