package javaaux

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/site"
)

const serviceInterface = "org.apache.hadoop.yarn.server.api.AuxiliaryService"

// Runtime is the Java and the Hadoop jars that services run on.
type Runtime struct {
	java      string
	classPath []string
}

// Find looks for Java, Hadoop's jars and each service's class, without starting a JVM.
func Find(settings site.JavaServices) (Runtime, conf.Problems) {
	if len(settings.Services) == 0 {
		return Runtime{}, nil
	}
	var problems conf.Problems
	first := settings.Services[0]
	java, err := findJava()
	if err != nil {
		problems = append(problems, settings.Listed.Errorf("%s needs Java; set JAVA_HOME for the agent, or put java on its PATH: %v", first.Name, err))
	}
	classPath, origin := hadoopClassPath(settings)
	if !holds(classPath, serviceInterface) {
		problems = append(problems, settings.Listed.Errorf("%s needs Hadoop's jars, and hadoop-yarn-api is not in %s; put the yarn command on the agent's PATH, or list the jars in %s",
			first.Name, origin, site.HelperClassPathKey))
	}
	for _, s := range settings.Services {
		if s.Remote != "" || holds(slices.Concat(filepath.SplitList(s.ClassPath), classPath), s.Class.Value) {
			continue
		}
		where, key := "Hadoop's class path", strings.TrimSuffix(s.Class.Key, "class")+"classpath"
		if s.ClassPath != "" {
			where = s.ClassPath + " or " + where
		}
		fix := "install its jar on this machine, and name it in " + key
		if _, rest, undefined := strings.Cut(s.ClassPath, "${"); undefined {
			name, _, _ := strings.Cut(rest, "}")
			fix = fmt.Sprintf("define %s in yarn-site.xml, or put -D%[1]s=VALUE in the agent's HADOOP_OPTS", name)
		}
		problems = append(problems, s.Class.Errorf("the class %s is not in %s; %s", s.Class.Value, where, fix))
	}
	return Runtime{java, classPath}, problems
}

func findJava() (string, error) {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return exec.LookPath(filepath.Join(home, "bin", "java"))
	}
	return exec.LookPath("java")
}

// hadoopClassPath returns what the NodeManager had, and where that was learnt.
func hadoopClassPath(settings site.JavaServices) (entries []string, origin string) {
	if settings.ClassPath != "" {
		return filepath.SplitList(settings.ClassPath), site.HelperClassPathKey + ", " + settings.ClassPath
	}
	yarn := "yarn"
	if home := cmp.Or(os.Getenv("HADOOP_YARN_HOME"), os.Getenv("HADOOP_HOME")); home != "" {
		if own, err := exec.LookPath(filepath.Join(home, "bin", yarn)); err == nil {
			yarn = own
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if out, err := exec.CommandContext(ctx, yarn, "classpath").Output(); err == nil {
		if entries = filepath.SplitList(strings.TrimSpace(string(out))); holds(entries, serviceInterface) {
			return entries, "`yarn classpath`"
		}
	}
	entries = filepath.SplitList(os.Getenv("HADOOP_CLASSPATH"))
	for _, entry := range settings.ApplicationClassPath {
		entries = append(entries, filepath.SplitList(os.Expand(entry, hadoopVariable))...)
	}
	return entries, fmt.Sprintf("`%s classpath`, $HADOOP_CLASSPATH or yarn.application.classpath", yarn)
}

// hadoopVariable gives the homes of Hadoop's parts the default that its scripts do.
func hadoopVariable(name string) string {
	if strings.HasPrefix(name, "HADOOP_") && strings.HasSuffix(name, "_HOME") {
		return cmp.Or(os.Getenv(name), os.Getenv("HADOOP_HOME"))
	}
	return os.Getenv(name)
}

// holds reports whether a class path of folders, jars and "folder/*" has a class.
func holds(classPath []string, class string) bool {
	file := strings.ReplaceAll(class, ".", "/") + ".class"
	return slices.ContainsFunc(classPath, func(entry string) bool {
		if folder, all := strings.CutSuffix(entry, "*"); all {
			jars, _ := os.ReadDir(folder) // as Java does, it passes over what is not there
			return slices.ContainsFunc(jars, func(jar os.DirEntry) bool {
				return strings.EqualFold(filepath.Ext(jar.Name()), ".jar") && jarHolds(filepath.Join(folder, jar.Name()), file)
			})
		}
		_, err := os.Stat(filepath.Join(entry, file))
		return err == nil || jarHolds(entry, file)
	})
}

func jarHolds(path, file string) bool {
	jar, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer jar.Close()
	return slices.ContainsFunc(jar.File, func(f *zip.File) bool { return f.Name == file })
}
