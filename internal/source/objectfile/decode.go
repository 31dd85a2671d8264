package objectfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Decode fills an API type. Its errors name the field, in the words of a manifest.
func (o Object) Decode(into any, options ...json.Options) error {
	err := json.Unmarshal(o.JSON, into, AsKubernetes, json.JoinOptions(options...))
	var mismatch *json.SemanticError
	if errors.As(err, &mismatch) {
		return &fieldError{mismatch}
	}
	return err
}

type fieldError struct{ *json.SemanticError }

func (e *fieldError) path() []string { return slices.Collect(e.JSONPointer.Tokens()) }

func (e *fieldError) Error() string {
	field := strings.Join(e.path(), ".")
	if e.Err != nil || e.GoType == nil {
		return fmt.Sprintf("%s: %.200v", field, e.Err)
	}
	want := "a whole number"
	switch e.GoType.Kind() {
	case reflect.String:
		want = "text, in quotes if it looks like anything else"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a mapping"
	}
	return field + " must be " + want
}
