package admin

import (
	"net/http"
	"sync"

	"github.com/cassd/cassd/server/console"
)

// routeConsole keeps other web pages out of the console, in the two ways that guard does, whoever the caller is.
// Everything that shows or changes something there is a POST. The handler is made when it is first asked for.
func (c Config) routeConsole(routes *http.ServeMux) {
	handler, origins := sync.OnceValue(c.Console), http.NewCrossOriginProtection()
	routes.Handle("GET /{$}", http.RedirectHandler(console.Root, http.StatusFound))
	routes.HandleFunc(console.Root, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case origins.Check(r) != nil:
			http.Error(w, "A request from another origin is refused", http.StatusForbidden)
		case !c.hasFixedHost(r):
			http.Error(w, "Open the console by localhost or an IP address, or over https by a name in the node's certificate",
				http.StatusForbidden)
		case c.lacksCertificate(r) && !c.hasLogins():
			http.Error(w, certificateRule, http.StatusForbidden)
		default:
			handler().ServeHTTP(w, r)
		}
	})
}
