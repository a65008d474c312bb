package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
)

//go:embed static
var static embed.FS

// staticFiles returns their handler, and the edition under which browsers may
// keep them. Another replica's edition is served too, and not kept.
func staticFiles() (_ http.Handler, edition string, _ error) {
	names, err := fs.Glob(static, "static/*")
	if err != nil {
		return nil, "", err
	}
	sum := sha256.New()
	for _, name := range names {
		content, err := static.ReadFile(name)
		if err != nil {
			return nil, "", err
		}
		sum.Write(content)
	}
	edition, files := hex.EncodeToString(sum.Sum(nil)[:6]), http.FileServerFS(static)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("v") == edition {
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		}
		files.ServeHTTP(w, r)
	}), edition, nil
}
