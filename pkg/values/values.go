// Package values encodes chart values as JSON that keeps integers and floats
// apart. Templates print 1000000 and 1e+06 differently, so a value must come
// back from storage with the type that it went in with.
package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Encode returns values as a JSON object in which every float has a fraction or
// an exponent. In a string, a byte that is not UTF-8 is written as one of the lone
// surrogates \udc80 to \udcff, which other readers of JSON take for U+FFFD.
func Encode(values map[string]any) ([]byte, error) {
	marked, err := mapLeaves(values, func(leaf any) (any, error) {
		if text, ok := leaf.(string); ok && !utf8.ValidString(text) {
			return quoteBytes(text), nil
		}
		f, ok := leaf.(float64)
		if !ok {
			return leaf, nil
		}
		text, err := json.Marshal(f)
		if !bytes.ContainsAny(text, ".e") {
			text = append(text, ".0"...)
		}
		return json.Number(text), err
	})
	if err != nil {
		return nil, fmt.Errorf("encoding values: %w", err)
	}
	return json.Marshal(marked)
}

// Decode reverses Encode: a number with a fraction or an exponent becomes a
// float64, and any other an int64 if it fits. Empty input gives an empty map.
func Decode(data []byte) (map[string]any, error) {
	if len(data) == 0 {
		return map[string]any{}, nil
	}
	if !json.Valid(data) {
		return nil, errors.New("values are not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var values map[string]any
	if err := decoder.Decode(&values); err != nil {
		return nil, errors.New("values must be a JSON object")
	}
	if bytes.Contains(data, []byte(bytePrefix)) {
		restoreBytes(values, data)
	}
	typed, err := mapLeaves(values, func(leaf any) (any, error) {
		n, ok := leaf.(json.Number)
		if !ok {
			return leaf, nil
		}
		if i, err := n.Int64(); err == nil && !strings.ContainsAny(n.String(), ".eE") {
			return i, nil
		}
		return n.Float64()
	})
	if err != nil {
		return nil, fmt.Errorf("decoding values: %w", err)
	}
	return typed.(map[string]any), nil
}

// mapLeaves copies a tree of maps and lists, passing each leaf through f.
func mapLeaves(tree any, f func(any) (any, error)) (any, error) {
	var err error
	switch tree := tree.(type) {
	case map[string]any:
		out := make(map[string]any, len(tree))
		for key, child := range tree {
			if out[key], err = mapLeaves(child, f); err != nil {
				return nil, err
			}
		}
		return out, nil
	case []any:
		out := make([]any, len(tree))
		for i, child := range tree {
			if out[i], err = mapLeaves(child, f); err != nil {
				return nil, err
			}
		}
		return out, nil
	default:
		return f(tree)
	}
}
