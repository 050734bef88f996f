package main

import (
	"strings"

	"github.com/spf13/pflag"
)

func defineGuardrailsFlag(flags *pflag.FlagSet, options *serverOptions) {
	flags.BoolVar(&options.guardrailsForAll, "guardrails-for-all", false,
		"have guardrails bind superusers too, and everybody if there are no logins")
}

// adoptGuardrails must follow the adoption of the settings and of logins.
func (o *serverOptions) adoptGuardrails() {
	o.Settings.GuardrailsForAll = o.guardrailsForAll
	if o.guardrailsForAll || o.Auth || o.Settings.Guardrails == nil {
		return
	}
	if idle := o.Settings.Guardrails.ForRoles(); len(idle) > 0 {
		o.Logger.Warn("As in Cassandra, these guardrails bind nobody, because logins are off. "+
			"To have them bind every client, add --guardrails-for-all or set CASSD_GUARDRAILS_FOR_ALL=true",
			"names", strings.Join(idle, ", "))
	}
}
