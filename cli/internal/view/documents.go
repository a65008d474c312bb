package view

import (
	"strings"

	"sigs.k8s.io/yaml"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const documentStart = "---\n# Source: "

// Document is a piece of a manifest, and the template that it came from.
type Document struct {
	Path, Content string
}

// String returns the document as a manifest holds it.
func (d Document) String() string { return documentStart + d.Path + "\n" + d.Content + "\n" }

// Join returns the manifest that holds the documents.
func Join(documents []Document) string { return strings.Join(each(documents, Document.String), "") }

// Split reverses Join, for documents that hold no separator of their own.
func Split(manifest string) []Document {
	pieces := strings.Split("\n"+strings.TrimSuffix(manifest, "\n"), "\n"+documentStart)
	return each(pieces[1:], func(piece string) Document {
		path, content, _ := strings.Cut(piece, "\n")
		return Document{path, content}
	})
}

// HookDocuments returns a document for each hook.
func HookDocuments(hooks []*flotillav1.Hook) []Document {
	return each(hooks, func(h *flotillav1.Hook) Document { return Document{h.GetPath(), h.GetManifest()} })
}

func hooksText(hooks []*flotillav1.Hook) string { return Join(HookDocuments(hooks)) }

// HideSecrets replaces each Secret in the manifest and the hooks with Helm's remark.
func HideSecrets(content *flotillav1.RevisionContent) {
	content.Manifest = Join(each(Split(content.GetManifest()), func(d Document) Document {
		return Document{d.Path, hidden(d.Content)}
	}))
	for _, hook := range content.GetHooks() {
		hook.Manifest = hidden(hook.GetManifest())
	}
}

func hidden(document string) string {
	var object head
	// Whatever can't be read might be a Secret.
	if err := yaml.Unmarshal([]byte(document), &object); err != nil || object.holdsSecret() {
		return "# HIDDEN: The Secret output has been suppressed"
	}
	return document
}

// head is as much of an object as tells a Secret, or a list with one.
type head struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Items      []head `json:"items"`
}

func (h head) holdsSecret() bool {
	for _, item := range h.Items {
		if item.holdsSecret() {
			return true
		}
	}
	return h.APIVersion == "v1" && (h.Kind == "Secret" || h.Kind == "SecretList")
}

// Rendered prints the output of "template".
func (p *Printer) Rendered(text string) error {
	return p.documents(map[string]string{"manifest": text}, text)
}

// Written prints the files that "template --output-dir" wrote to, a line for
// each document.
func (p *Printer) Written(files []string) error {
	return p.print(map[string][]string{"files": append([]string{}, files...)}, func(w *page) {
		for _, file := range files {
			w.line("wrote %s", file)
		}
		w.line("")
	})
}
