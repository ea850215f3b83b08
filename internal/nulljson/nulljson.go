// Package nulljson is encoding/json with null for a float64 that is NaN, such as the error of one run.
package nulljson

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
)

var options = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	json.WithMarshalers(json.MarshalToFunc(func(encoder *jsontext.Encoder, x float64) error {
		if !math.IsNaN(x) {
			return errors.ErrUnsupported // use the default encoding
		}
		return encoder.WriteToken(jsontext.Null)
	})),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, x *float64) error {
		if decoder.PeekKind() != jsontext.Null.Kind() {
			return errors.ErrUnsupported
		}
		*x = math.NaN()
		return decoder.SkipValue()
	})),
)

// Marshal encodes a value. Any further options override the defaults.
func Marshal(value any, further ...json.Options) ([]byte, error) {
	return json.Marshal(value, options, json.JoinOptions(further...))
}

// Unmarshal is the inverse of [Marshal].
func Unmarshal(data []byte, value any) error { return json.Unmarshal(data, value, options) }
