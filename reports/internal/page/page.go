// Package page holds the style and the script that every HTML report carries, so
// that it works offline, and the policy that lets it load nothing else.
//
// The files in assets/uplot are those of the npm package uplot 1.6.32, unchanged.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"strings"
)

//go:embed assets
var files embed.FS

// Assets are what a page embeds.
type Assets struct {
	Style  template.CSS
	Script template.JS
	// Policy is a Content-Security-Policy that allows only that style and that script.
	Policy string
	// Licence is uPlot's.
	Licence string
}

// Load reads the assets from the binary.
func Load() Assets {
	style := concatenate("uplot/uPlot.min.css", "page.css", "charts.css", "sites.css")
	script := concatenate("uplot/uPlot.iife.min.js", "units.js", "overlays.js", "charts.js")
	policy := []string{
		"default-src 'none'",
		"style-src '" + hash(style) + "'",
		"script-src '" + hash(script) + "'",
		"img-src data:",
		"base-uri 'none'",
		"form-action 'none'",
	}
	return Assets{
		Style:   template.CSS(style),
		Script:  template.JS(script),
		Policy:  strings.Join(policy, "; "),
		Licence: concatenate("uplot/LICENSE"),
	}
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func concatenate(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		content, err := files.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // the names are constants, and the files are in the binary
		}
		all.Write(content)
		all.WriteByte('\n')
	}
	return all.String()
}
