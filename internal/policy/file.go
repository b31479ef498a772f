package policy

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// FileName is the policy's file in a configuration folder.
const FileName = "capacity-scheduler.xml"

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

// ReadFile reads a capacity-scheduler.xml into a document that stands alone, so
// that it can be stored or sent: includes, ${...} and a file of JSON rules are
// resolved now.
func ReadFile(path string, site Site) (*conf.Config, Problems) {
	written, problems := conf.Load(path)
	context := &conf.Config{}
	if site.Config != nil {
		context = site.Config.Clone()
	}
	context.Variables = written.Variables
	for p := range written.All() {
		context.Put(p)
	}
	reader, document := conf.NewReader(context), &conf.Config{}
	for p := range written.All() {
		p, _ = reader.Untrimmed(p.Key)
		document.Put(p)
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
	return document, append(problems, reader.Problems()...)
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

// Builtin returns the document for a cluster that has no capacity-scheduler.xml:
// one queue that may use all of each partition, with room for several masters.
func Builtin(types resource.Types, partitions ...string) *conf.Config {
	const queue = Prefix + RootPath + "." + DefaultQueue + "."
	document := &conf.Config{}
	document.Set(Prefix+RootPath+"."+keyQueues, DefaultQueue)
	document.Set(Prefix+keyMaxAMPercent, "0.5")
	if len(types) > resource.VCores+1 {
		document.Set(keyCalculator, DominantCalculator)
	}
	for _, partition := range append([]string{""}, partitions...) {
		document.Set(queue+labelled(partition, keyCapacity), "100")
	}
	return document
}
