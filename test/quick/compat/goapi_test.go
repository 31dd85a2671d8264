package compat

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

const module = "github.com/spread-exporter/spread-exporter/"

// corrections are the changes that apidiff reports and that break no caller. Empty this list at a release.
var corrections = []string{
	// The command grows with what the analysis reads.
	"collector/dump: Command: value changed",
}

// The record is Go declarations as text, since the compiler's export data is binary and changes with Go.
func TestReleasedGoNamesKeepTheirShape(t *testing.T) {
	text := record(t, "go", func() string { return declarations(loadLibrary(t, "./...")) })
	for _, fault := range breaksSince(t, text) {
		if !slices.ContainsFunc(corrections, func(start string) bool { return strings.HasPrefix(fault, start) }) {
			t.Error(fault)
		}
	}
}

// Without this, a record that cannot be read back would show only at the next release.
func TestARecordOfTodayReadsBack(t *testing.T) {
	if faults := breaksSince(t, declarations(loadLibrary(t, "./..."))); len(faults) > 0 {
		t.Error(faults)
	}
}

func breaksSince(t *testing.T, text string) []string {
	// Both sides must share one copy of each dependency.
	patterns := []string{"./..."}
	for _, match := range regexp.MustCompile(`(?m)^import \w+ "(.*)"`).FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(match[1], module) {
			patterns = append(patterns, match[1])
		}
	}
	present := loadLibrary(t, patterns...)
	return goBreaks(compile(text, present), present)
}

// library maps import paths to packages.
type library map[string]*types.Package

func loadLibrary(t *testing.T, patterns ...string) library {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: tools.Root()}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the module does not load: %v", err)
	}
	l := library{}
	for _, p := range loaded {
		if p.Name != "main" {
			l[p.PkgPath] = p.Types
		}
	}
	return l
}

func goBreaks(released, present library) []string {
	var found []string
	for _, importPath := range slices.Sorted(maps.Keys(released)) {
		name := strings.TrimPrefix(importPath, module)
		if present[importPath] == nil {
			found = append(found, name+" is gone")
			continue
		}
		for _, change := range apidiff.Changes(released[importPath], present[importPath]).Changes {
			if !change.Compatible {
				found = append(found, name+": "+change.Message)
			}
		}
	}
	return found
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

// compile turns a record back into packages.
func compile(text string, dependencies library) library {
	sources := map[string][]byte{}
	for _, file := range txtar.Parse([]byte(text)).Files {
		sources[module+file.Name] = file.Data
	}
	compiled, positions := library{}, token.NewFileSet()
	var load importer
	load = func(importPath string) (*types.Package, error) {
		if sources[importPath] == nil {
			return dependencies[importPath], nil
		}
		if compiled[importPath] == nil {
			file := must(parser.ParseFile(positions, importPath, sources[importPath], 0))
			config := types.Config{Importer: load, IgnoreFuncBodies: true}
			compiled[importPath] = must(config.Check(importPath, positions, []*ast.File{file}, nil))
		}
		return compiled[importPath], nil
	}
	for importPath := range sources {
		must(load(importPath))
	}
	return compiled
}

// declarations writes what each package exports.
func declarations(l library) string {
	var text strings.Builder
	for _, importPath := range slices.Sorted(maps.Keys(l)) {
		if strings.Contains(importPath, "/internal/") {
			continue
		}
		p := printer{self: l[importPath], imports: map[string]string{}}
		for _, name := range p.self.Scope().Names() {
			if token.IsExported(name) {
				p.declare(p.self.Scope().Lookup(name))
			}
		}
		fmt.Fprintf(&text, "-- %s --\npackage %s\n", strings.TrimPrefix(importPath, module), p.self.Name())
		for _, name := range slices.Sorted(maps.Keys(p.imports)) {
			fmt.Fprintf(&text, "import %s %q\n", name, p.imports[name])
		}
		fmt.Fprintln(&text, strings.Join(p.lines, "\n"))
	}
	return text.String()
}

type printer struct {
	self    *types.Package
	imports map[string]string
	lines   []string
}

func (p *printer) qualify(other *types.Package) string {
	if other == p.self {
		return ""
	}
	name := other.Name()
	if regexp.MustCompile(`^v\d`).MatchString(name) {
		name = path.Base(path.Dir(other.Path())) + name
	}
	p.imports[name] = other.Path()
	return name
}

func (p *printer) spell(t types.Type) string {
	return types.TypeString(t, p.qualify)
}

func (p *printer) printf(format string, args ...any) {
	p.lines = append(p.lines, fmt.Sprintf(format, args...))
}

func (p *printer) declare(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		kind, value := " "+p.spell(o.Type()), o.Val().ExactString()
		if strings.HasPrefix(kind, " untyped") {
			kind = ""
		}
		if o.Val().Kind() == constant.Float {
			value = "1.0 * " + value
		}
		p.printf("const %s%s = %s", o.Name(), kind, value)
	case *types.TypeName:
		p.declareType(o)
	default:
		p.printf("%s", types.ObjectString(o, p.qualify))
	}
}

func (p *printer) declareType(name *types.TypeName) {
	named, defined := name.Type().(*types.Named)
	if !defined {
		p.printf("type %s = %s", name.Name(), p.spell(types.Unalias(name.Type())))
		return
	}
	if fields, isStruct := named.Underlying().(*types.Struct); isStruct {
		p.declareStruct(named, fields)
	} else {
		p.printf("type %s %s", p.spell(named), p.spell(named.Underlying()))
	}
	for method := range named.Methods() {
		if method.Exported() {
			signature := strings.TrimPrefix(p.spell(method.Type()), "func")
			p.printf("func (%s) %s%s", p.spell(method.Signature().Recv().Type()), method.Name(), signature)
		}
	}
}

// declareStruct keeps of the unexported fields only whether they can be compared.
func (p *printer) declareStruct(named *types.Named, fields *types.Struct) {
	p.printf("type %s struct {", p.spell(named))
	for field := range fields.Fields() {
		if field.Exported() && field.Embedded() {
			p.printf("\t%s", p.spell(field.Type()))
		} else if field.Exported() {
			p.printf("\t%s %s", field.Name(), p.spell(field.Type()))
		}
	}
	if !types.Comparable(named) {
		p.printf("\t_ func()")
	}
	p.printf("}")
}
