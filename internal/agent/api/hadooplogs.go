package api

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/jaxb"
)

func logKind(aggregated bool) string {
	if aggregated {
		return "AGGREGATED"
	}
	return "LOCAL"
}

func logTime(file logs.File) string {
	return time.UnixMilli(file.Modified).Format("Mon Jan 02 15:04:05 -0700 2006")
}

// hadoopLogList is how "yarn logs" learns a running container's files.
func (d *Server) hadoopLogList(w http.ResponseWriter, r *http.Request) error {
	described, _, err := d.describeLogs(r)
	if err != nil {
		return err
	}
	files := jaxb.Each(described.Files, func(file logs.File) jaxb.Object {
		return jaxb.Object{"fileName": file.Name, "fileSize": strconv.FormatInt(file.Size, 10), "lastModifiedTime": logTime(file)}
	})
	info := jaxb.Object{"containerId": described.ID.String(), "nodeId": described.Node, "logAggregationType": logKind(described.Aggregated), "containerLogInfo": files}
	jaxb.Document{Root: "containerLogsInfoes", Dialect: jaxb.Mapped, Body: jaxb.Object{"containerLogsInfo": info}}.Respond(w, r, http.StatusOK)
	return nil
}

// hadoopLog sends a log file between the banners that "yarn logs" prints. A
// negative size asks for the file's end.
func (d *Server) hadoopLog(w http.ResponseWriter, r *http.Request) error {
	id, s, err := d.containerSubject(r)
	size, sizeErr := queryNumber(r, "size", math.MaxInt64)
	if err := cmp.Or(err, sizeErr); err != nil {
		return err
	}
	file, err := d.openLog(r, id, s)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := file.Skip(min(size, 0))
	if err != nil {
		return err
	}
	if size < 0 || size > file.Size {
		size = file.Size - start
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	title, end, caveat := fmt.Sprintf("Container: %s on %s", id, file.Node), "End of LogType:"+file.Name, ""
	if !isClosed(d.ended(id)) {
		caveat = fmt.Sprintf("This log file belongs to a running container (%s) and so may not be complete.", id)
	}
	fmt.Fprintf(w, "%s\nLogAggregationType: %s\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		title, logKind(file.Aggregated), strings.Repeat("=", len(title)), file.Name, logTime(file.File), file.Size)
	if _, err := io.Copy(w, io.LimitReader(file, size)); err != nil {
		panic(http.ErrAbortHandler)
	}
	fmt.Fprintf(w, "%s.%s\n%s\n\n", end, caveat, strings.Repeat("*", len(end)+50))
	return nil
}
