package policy

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/hadoop/conf"
)

// LoadFile is ReadFile and then Load.
func LoadFile(path string, site Site) (*Policy, Problems) {
	document, problems := ReadFile(path, site)
	if problems.HasErrors() {
		return nil, problems
	}
	p, more := Load(document, site)
	for i := range more {
		if more[i].File == "" {
			more[i].File, more[i].Line = path, 1
		}
	}
	return p, append(problems, more...).Sorted()
}

// ReadFile reads a capacity-scheduler.xml, with its includes, and resolves it.
func ReadFile(path string, site Site) (*conf.Config, Problems) {
	written, problems := conf.Load(path)
	document, more := Resolve(written, site)
	return document, append(problems, more...)
}

// Resolve turns the properties of a local file into a document that stands
// alone, so that it can be stored or sent: it expands ${...}, and reads in a
// file of JSON rules. It takes written over. Never give it
// properties that came from the network.
func Resolve(written *conf.Config, site Site) (*conf.Config, Problems) {
	if standsAlone(written, site) {
		written.Variables = nil
		return written, nil
	}
	context := &conf.Config{}
	if site.Config != nil {
		context = site.Config.Clone()
	}
	if context.Variables == nil {
		context.Variables = written.Variables
	}
	for p := range written.All() {
		context.Put(p)
	}
	reader, document := conf.NewReader(context), &conf.Config{}
	for p := range written.All() {
		expanded, _ := reader.Untrimmed(p.Key)
		if expanded.Value != p.Value {
			expanded.Written = p.Value
		}
		document.Put(expanded)
	}
	if file, ok := reader.Lookup(keyRuleJSONFile); ok && file.Value != "" && reader.String(keyRuleJSON, "") == "" &&
		strings.EqualFold(reader.String(keyRuleFormat, ""), "json") {
		if rules, err := readRulesFile(file); err != nil {
			reader.Report(file.Errorf("cannot read the rules: %v", err))
		} else {
			document.Delete(keyRuleJSONFile)
			document.Put(rules)
		}
	}
	return document, reader.Problems()
}

func standsAlone(written *conf.Config, site Site) bool {
	for p := range written.All() {
		if p.Key == keyRuleJSONFile || strings.Contains(p.Value, "${") {
			return false
		}
	}
	_, siteHasFile := cmp.Or(site.Config, written).Lookup(keyRuleJSONFile)
	return !siteHasFile
}

func readRulesFile(file conf.Property) (conf.Property, error) {
	path := file.Value
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file.File), path)
	}
	f, err := os.Open(path)
	if err != nil {
		return conf.Property{}, err
	}
	defer f.Close()
	// A file cut short at the limit then fails as JSON.
	data, err := io.ReadAll(io.LimitReader(f, conf.MaxBytes))
	text := strings.TrimPrefix(string(data), "\ufeff")
	return conf.Property{Key: keyRuleJSON, Value: text, Source: conf.Source{File: path, Line: 1}}, err
}

// Export returns the policy as a capacity-scheduler.xml, without auto-created queues.
func (g *Globals) Export() []byte { return g.document.XML() }
