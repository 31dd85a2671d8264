package dump

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// jsonReader takes a List one item at a time, so that memory follows the model and not the file.
type jsonReader struct {
	*json.Decoder
	limit  *limitedReader
	loader *loader
}

func readJSON(text io.Reader, l *loader) error {
	limit := &limitedReader{text, maxObjectSize, errObjectTooLarge}
	r := jsonReader{json.NewDecoder(limit), limit, l}
	for {
		token, err := r.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = r.document(token)
		}
		var syntax *json.SyntaxError
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("it is cut off in the middle of the JSON")
		case errors.As(err, &syntax):
			return fmt.Errorf("the JSON is not valid after byte %d: %w", r.InputOffset(), err)
		case err != nil:
			return err
		}
	}
}

func (r jsonReader) document(opening json.Token) error {
	if opening == json.Delim('[') {
		if err := r.items(); err != nil {
			return err
		}
		return r.loader.endList(metav1.TypeMeta{})
	}
	if opening != json.Delim('{') {
		return errNotAnObject
	}
	fields, isList := map[string]json.RawMessage{}, false
	for r.More() {
		key, err := r.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			isList = true
			if opening, err = r.Token(); opening == json.Delim('[') {
				err = r.items()
			} else if opening != nil {
				err = errors.New("items is not a list")
			}
		} else {
			var value json.RawMessage
			err = r.Decode(&value)
			fields[key.(string)] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := r.Token(); err != nil {
		return err
	}
	r.limit.left = maxObjectSize
	rest, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return r.loader.document(rest, isList)
}

func (r jsonReader) items() error {
	var item json.RawMessage
	for r.More() {
		r.limit.left = maxObjectSize
		if err := r.Decode(&item); err != nil {
			return err
		}
		if err := r.loader.item(item); err != nil {
			return err
		}
	}
	_, err := r.Token()
	return err
}
