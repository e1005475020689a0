package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const maxToken = 64

// checkToken refuses text that would not be exactly one literal token of a subject.
func checkToken(what, text string) error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	}
	if text == "" || len(text) > maxToken || strings.ContainsFunc(text, foreign) {
		return fmt.Errorf("%.80q is not a valid %s: it must be 1 to %d letters, digits, '-' or '_'", text, what, maxToken)
	}
	return nil
}

// hashToken makes one subject token of any text.
func hashToken(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
