package logs

import (
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"

	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/tfile"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/site"
)

// Format is one of a site's file formats, with the folder that holds its files.
type Format struct {
	site.LogFormat
	Root *url.URL
}

// Formats finds the folder of each of a site's formats.
func Formats(settings site.Logs) (formats []Format, err error) {
	for _, f := range settings.Formats {
		base, err := url.Parse(settings.DefaultFS)
		if err != nil {
			return nil, fmt.Errorf("fs.defaultFS: %w", err)
		}
		root, err := base.Parse(f.Dir)
		if err == nil && root.Scheme != "file" && !dfs.Serves(root.Scheme) {
			err = fmt.Errorf("heddle cannot aggregate logs to %s; name a folder on hdfs:, webhdfs:, swebhdfs: or file:, or set yarn.log-aggregation-enable to false", root)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.DirKey, err)
		}
		formats = append(formats, Format{f, root})
	}
	return formats, nil
}

// folder is where Hadoop has kept an application's files since 3.3.
func (f Format) folder(user string, app yarnid.App) string {
	return path.Join(f.Root.Path, user, "bucket-"+f.Suffix, fmt.Sprintf("%04d", app.Seq%10000), app.String())
}

// olderFolder is where it kept them before.
func (f Format) olderFolder(user string, app yarnid.App) string {
	return path.Join(f.Root.Path, user, f.Suffix, app.String())
}

// A file is named for its node, and if it is one of several, for the time of its upload.
var fileName = regexp.MustCompile(`^([^.].*?)_(\d{1,5})(_\d{13})?$`)

// nodeOf returns "" for a file that holds no logs, or is not whole yet.
func nodeOf(file string) string {
	if parts := fileName.FindStringSubmatch(file); parts != nil {
		return parts[1] + ":" + parts[2]
	}
	return ""
}

type logWriter interface {
	Add(tfile.Log, io.Reader) error
	Close() error
}

func (f Format) newWriter(out io.Writer, upload Upload, node string, compress bool) (logWriter, error) {
	header := tfile.Header{Owner: upload.Owner, ViewACL: upload.ViewACL, ModifyACL: upload.ModifyACL}
	if f.Indexed {
		return tfile.NewIndexedWriter(out, header, compress, upload.ID, node)
	}
	return tfile.NewWriter(out, header, compress)
}

type logReader interface {
	io.Reader
	Next() (tfile.Log, error)
}

// newReader also returns the file's header, which is complete once Next has returned.
func (f Format) newReader(file io.ReadSeeker, end int64) (logReader, *tfile.Header, error) {
	if f.Indexed {
		r, err := tfile.NewIndexedReader(file, end)
		if err != nil {
			return nil, nil, err
		}
		return r, &r.Header, nil
	}
	r, err := tfile.NewReader(file)
	if err != nil {
		return nil, nil, err
	}
	return r, &r.Header, nil
}
