package driver

import "fmt"

// PrefixEnd returns the least key above every key that has the prefix, or "" if
// there is none.
func PrefixEnd(prefix string) string {
	for end := []byte(prefix); len(end) > 0; end = end[:len(end)-1] {
		if end[len(end)-1]++; end[len(end)-1] != 0 {
			return string(end)
		}
	}
	return ""
}

// CheckSchema refuses a database that a newer server has migrated.
func CheckSchema(current, known int64) error {
	if current > known {
		return fmt.Errorf("its schema has version %d, and this server knows versions up to %d: run a newer flotilla-server", current, known)
	}
	return nil
}
