package localize

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"regexp"
)

// unpack extracts an archive into the folder name of out.
func unpack(source Source, r Resource, format string, out *tree, name string) error {
	content, err := source.Open(r.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := out.folder(name); err != nil {
		return err
	}
	root, err := out.root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	inside := &tree{ctx: out.ctx, root: root, public: out.public, maxBytes: out.maxBytes}
	switch {
	case format == ".jar" && r.Type == Pattern:
		err = unpackPattern(content, r.Pattern, inside, name)
	case format == ".jar" || format == ".zip":
		err = unpackZip(content, out, inside, name+".download")
	default:
		err = unpackTar(content, format != ".tar", inside)
	}
	out.bytes = inside.bytes
	if err != nil {
		return fmt.Errorf("unpacking %s: %w", name, err)
	}
	return nil
}

// unpackZip spools the archive first, because its index is at its end.
func unpackZip(content io.Reader, scratch, out *tree, spool string) error {
	if err := scratch.file(spool, content); err != nil {
		return err
	}
	if err := extractZip(scratch, spool, out, nil); err != nil {
		return err
	}
	return scratch.root.Remove(spool)
}

// unpackPattern keeps the jar itself among the entries that match.
func unpackPattern(content io.Reader, pattern string, out *tree, name string) error {
	var match *regexp.Regexp
	if pattern != "" {
		var err error
		if match, err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
			return fmt.Errorf("the pattern is not in the syntax that Java and RE2 share: %w", err)
		}
	}
	if err := out.file(name, content); err != nil {
		return err
	}
	return extractZip(out, name, out, match)
}

func extractZip(from *tree, name string, out *tree, match *regexp.Regexp) error {
	file, err := from.root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	archive, err := zip.NewReader(file, from.bytes) // the archive is all that from holds so far
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		if match != nil && !match.MatchString(entry.Name) {
			continue
		}
		if err := extractZipEntry(entry, out); err != nil {
			return err
		}
	}
	return nil
}

func extractZipEntry(entry *zip.File, out *tree) error {
	if entry.FileInfo().IsDir() {
		if entry.Name == "/" { // some tools list the top folder
			return nil
		}
		return out.folder(entry.Name)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return out.file(entry.Name, content)
}

func unpackTar(content io.Reader, zipped bool, out *tree) error {
	content = bufio.NewReaderSize(content, 256<<10)
	if zipped {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return err
		}
		content = unzipped
	}
	archive := tar.NewReader(content)
	for {
		header, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			// Only the end of the stream shows a bad checksum or a failed download.
			_, err = io.Copy(io.Discard, io.LimitReader(content, 1<<20))
			return err
		}
		if err == nil {
			err = extractTarEntry(header, archive, out)
		}
		if err != nil {
			return err
		}
	}
}

func extractTarEntry(header *tar.Header, content io.Reader, out *tree) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return out.folder(header.Name)
	case tar.TypeSymlink:
		return out.symlink(header.Name, header.Linkname)
	case tar.TypeLink:
		return out.hardLink(header.Name, header.Linkname)
	case tar.TypeReg, tar.TypeGNUSparse:
		if err := out.file(header.Name, content); err != nil {
			return err
		}
		// Python checks its compiled files against the times of their sources.
		return out.root.Chtimes(header.Name, header.ModTime, header.ModTime)
	case tar.TypeXGlobalHeader:
		return nil
	}
	return fmt.Errorf("the entry %q is a device or a pipe", header.Name)
}
