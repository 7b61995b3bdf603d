package atlas

import (
	"fmt"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
	"github.com/tickshark/tickshark/dissect/value"
)

// form is one of the ways to say something that has changed, or is proposed to.
type form uint8

const (
	argsList form = iota
	argsMap
	argMap
	parentsKey
	parentKey
	typeKey
	objtypeKey
	categoryKey
	secondsKey
	stampKey
	formCount
)

var formNames = [formCount]string{
	argsList: "args as a list", argsMap: "args as a map (candidate 002)", argMap: "arg as a map",
	parentsKey: "type in parents", parentKey: "type in parent", typeKey: "type in type (candidate 005)",
	objtypeKey: "category in objtype", categoryKey: "category in category (candidate 006)",
	secondsKey: "time in seconds", stampKey: "time in stamp",
}

// forms counts the objects of one direction that use each form.
type forms [formCount]int

func (f *forms) count(o object.Object) {
	switch o.TypeMember.Name {
	case "parents":
		f[parentsKey]++
	case "parent":
		f[parentKey]++
	case "type":
		if o.Category.Exists() || o.IsOperation() { // or it may be any attribute
			f[typeKey]++
		}
	}
	switch o.Category.Name {
	case "objtype":
		f[objtypeKey]++
	case "category":
		f[categoryKey]++
	}
	switch {
	case o.Args.Kind == value.List:
		f[argsList]++
	case o.Args.Name == "args":
		f[argsMap]++
	case o.Args.Exists():
		f[argMap]++
	}
	switch {
	case !o.IsOperation():
	case o.HasSeconds:
		f[secondsKey]++
	case o.HasStamp:
		f[stampKey]++
	}
}

// Facts implements dissect.FactFinder.
func (c *connection) Facts() []string {
	facts := []string{c.codecFact()}
	sides := [2]dissect.Side{c.terms.server.Other(), c.terms.server}
	for _, side := range sides {
		if greeting := c.terms.greetings[side]; greeting != "" {
			facts = append(facts, fmt.Sprintf("%s %.64q", c.role(side), greeting))
		}
	}
	for form, name := range formNames {
		var users []string
		for _, side := range sides {
			if count := c.forms[side][form]; count > 0 {
				users = append(users, fmt.Sprintf("%s %d", c.role(side), count))
			}
		}
		if users != nil {
			facts = append(facts, name+": "+strings.Join(users, ", "))
		}
	}
	if c.answered+c.ignored > 0 {
		facts = append(facts, fmt.Sprintf("requests: %d answered, %d not", c.answered, c.ignored))
	}
	return append(facts, c.hosts.list("planar channel", capture.UDP)...)
}

func (c *connection) role(side dissect.Side) string {
	switch {
	case !c.terms.hasRoles:
		return c.info.Ends[side].String()
	case side == c.terms.server:
		return "server"
	}
	return "client"
}

func (c *connection) codecFact() string {
	switch seen := max(c.streams[0].codec, c.streams[1].codec); {
	case c.terms.choice != "":
		return fmt.Sprintf("codec %.64s", c.terms.choice)
	case seen != 0:
		return fmt.Sprintf("codec %s (by its content)", seen)
	case c.terms.hasFailed:
		return "no common codec"
	}
	return "codec unknown"
}
