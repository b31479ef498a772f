package view

// LogStatus says how far the aggregation of an application's logs has got.
type LogStatus string

// The statuses, in Hadoop's words.
const (
	LogsDisabled           LogStatus = "DISABLED"
	LogsNotStarted         LogStatus = "NOT_START"
	LogsRunning            LogStatus = "RUNNING"
	LogsRunningWithFailure LogStatus = "RUNNING_WITH_FAILURE"
	LogsSucceeded          LogStatus = "SUCCEEDED"
	LogsFailed             LogStatus = "FAILED"
	LogsTimedOut           LogStatus = "TIME_OUT"
)
