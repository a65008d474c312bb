package chart

import (
	"reflect"
	"sync/atomic"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// chancy returns the template functions whose results don't follow from their
// arguments, but for lookup and getHostByName.
func chancy() []string {
	return []string{
		// A date that is not given as one is taken to be now.
		"now", "ago", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone", "durationRound",
		"randAlpha", "randAlphaNum", "randAscii", "randBytes", "randInt", "randNumeric", "shuffle", "uuidv4",
		// These draw salts, keys and serial numbers.
		"bcrypt", "htpasswd", "encryptAES", "genPrivateKey",
		"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
		// These have a map's order.
		"keys", "values",
	}
}

// watchChance returns those functions, made to set a flag when they are called.
// Reading a chart's text could not tell as much: tpl runs text that is built as it renders.
func watchChance(called *atomic.Bool) template.FuncMap {
	all, watched := sprig.GenericFuncMap(), template.FuncMap{}
	for _, name := range chancy() {
		f := reflect.ValueOf(all[name])
		watched[name] = reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
			if called.Store(true); f.Type().IsVariadic() {
				return f.CallSlice(args)
			}
			return f.Call(args)
		}).Interface()
	}
	return watched
}
