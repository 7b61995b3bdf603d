package schema

import (
	"strings"

	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
)

// baseTree gives the children of each type that the libraries or the stock
// server know.
var baseTree = map[string]string{
	"root": "root_operation root_entity",

	"root_operation": "action info setup tick relay",
	"action":         "create delete set get communicate imaginary use activity teleport close_container",
	"create":         "combine divide",
	"set":            "affect move wield possess connect monitor think",
	"affect":         "hit",
	"get":            "perceive login commune",
	"perceive":       "look listen sniff touch",
	"login":          "logout",
	"communicate":    "talk thought goal_info",
	"info":           "perception error change",
	"perception":     "sight sound smell feel unseen",
	"sight":          "appearance disappearance",
	"tick":           "update",

	"root_entity":  "admin_entity game_entity archetype",
	"admin_entity": "account game",
	"account":      "player admin system_account",
}

var (
	text   = shape{kind: codec.String}
	whole  = shape{kind: codec.Int}
	number = shape{kind: codec.Float}
	triple = shape{kind: codec.List, element: codec.Float, length: 3}
	texts  = shape{kind: codec.List, element: codec.String}

	baseAttributes = map[string]map[string]shape{
		"root": {"id": text, "name": text, "stamp": number},
		"root_operation": {
			"serialno": whole, "refno": whole, "from": text, "to": text, "args": {kind: codec.List},
			"seconds": number, "future_seconds": number, "future_milliseconds": whole,
		},
		"root_entity": {"loc": text, "pos": triple, "velocity": triple, "contains": texts},
		"account":     {"username": text, "password": text},
	}
)

// primitives are the roots of the value types.
var primitives = map[string]codec.Kind{"int": codec.Int, "float": codec.Float, "string": codec.String, "list": codec.List, "map": codec.Map}

func newBase() *Schema {
	s := &Schema{types: map[string]*definition{}}
	for parent, children := range baseTree {
		for child := range strings.FieldsSeq(children) {
			s.define(child).parents = []string{parent}
		}
	}
	for name, attributes := range baseAttributes {
		for key, want := range attributes {
			s.define(name).attributes[key] = want
		}
	}
	for name := range primitives {
		s.define(name)
	}
	return s
}
