package policy

// Keys of a queue, after Prefix and its path.
const (
	keyQueues             = "queues"
	keyCapacity           = "capacity"
	keyMaximum            = "maximum-capacity"
	keyLabels             = "accessible-node-labels"
	keyDefaultLabel       = "default-node-label-expression"
	keyMinUserLimit       = "minimum-user-limit-percent"
	keyUserLimitFactor    = "user-limit-factor"
	keyMaxAMPercent       = "maximum-am-resource-percent"
	keyUserSettings       = "user-settings"
	keyUserMaximum        = "user-maximum"
	keyGroupMaximum       = "group-maximum"
	keyMaxApplications    = "maximum-applications"
	keyMaxParallelApps    = "max-parallel-apps"
	keyMinAllocation      = "minimum-allocation"
	keyMaxAllocation      = "maximum-allocation"
	keyState              = "state"
	keySubmitACL          = "acl_submit_applications"
	keyAdminACL           = "acl_administer_queue"
	keyPriorityACL        = "acl_application_max_priority"
	keyDefaultPriority    = "default-application-priority"
	keyMaxLifetime        = "maximum-application-lifetime"
	keyDefaultLifetime    = "default-application-lifetime"
	keyOrdering           = "ordering-policy"
	keySizeBasedWeight    = "ordering-policy.fair.enable-size-based-weight"
	keyPriority           = "priority"
	keyNoPreemption       = "disable_preemption"
	keyNoIntraPreemption  = "intra-queue-preemption.disable_preemption"
	keyAllowZeroSum       = "allow-zero-capacity-sum"
	keyV1Enabled          = "auto-create-child-queue.enabled"
	keyV1MaxQueues        = "auto-create-child-queue.max-queues"
	keyV1FailOnExceeding  = "auto-create-child-queue.fail-on-exceeding-parent-capacity"
	keyV1ManagementPolicy = "auto-create-child-queue.management-policy"
	keyV2Enabled          = "auto-queue-creation-v2.enabled"
	keyV2MaxQueues        = "auto-queue-creation-v2.max-queues"
	keyV2MaxDepth         = "auto-queue-creation-v2.maximum-queue-depth"
	keyV2Removal          = "auto-queue-creation-v2.queue-auto-removal.enable"
)

// Templates, after a parent's path and before a queue's key.
const (
	templateV1       = "leaf-queue-template."
	templateV2       = "auto-queue-creation-v2.template."
	templateV2Leaf   = "auto-queue-creation-v2.leaf-template."
	templateV2Parent = "auto-queue-creation-v2.parent-template."
	wildcard         = "*"
)

// Global keys, in full.
const (
	keyLegacy          = Prefix + "legacy-queue-mode.enabled"
	keyCalculator      = Prefix + "resource-calculator"
	keyQueueMaxApps    = Prefix + "global-queue-max-application"
	keyFailFast        = Prefix + "application.fail-fast"
	keyExpiry          = Prefix + "auto-queue-creation-v2.queue-expiration-time"
	keyLookAllNodes    = Prefix + "reservations-continue-look-all-nodes"
	keyNodeDelay       = Prefix + "node-locality-delay"
	keyRackDelay       = Prefix + "rack-locality-additional-delay"
	keyRackReset       = Prefix + "rack-locality-full-reset"
	keyMappings        = Prefix + "queue-mappings"
	keyMappingOverride = Prefix + "queue-mappings-override.enable"
	keyRuleFormat      = Prefix + "mapping-rule-format"
	keyRuleJSON        = Prefix + "mapping-rule-json"
	keyRuleJSONFile    = Prefix + "mapping-rule-json-file"
	keyWorkflows       = Prefix + "workflow-priority-mappings"
	keyWorkflowsOn     = Prefix + "workflow-priority-mappings-override.enable"

	keyNameMappings     = "yarn.scheduler.queue-placement-rules.app-name"
	keyACLsEnabled      = "yarn.acl.enable"
	keyMaxPriority      = "yarn.cluster.max-application-priority"
	keyWorkflowTag      = "yarn.workflow-id.tag-prefix"
	keyMonitor          = "yarn.resourcemanager.scheduler.monitor.enable"
	keyMonitorPolicies  = "yarn.resourcemanager.scheduler.monitor.policies"
	PreemptionPrefix    = "yarn.resourcemanager.monitor.capacity.preemption."
	resourceTypesPrefix = "yarn.resource-types."
	schedulerPrefix     = "yarn.scheduler."
)

// siteKeys are the keys that the policy reads outside its prefixes.
var siteKeys = []string{
	keyNameMappings, keyACLsEnabled, keyMaxPriority, keyWorkflowTag, keyMonitor, keyMonitorPolicies,
	schedulerPrefix + "minimum-allocation-mb", schedulerPrefix + "minimum-allocation-vcores",
	schedulerPrefix + "maximum-allocation-mb", schedulerPrefix + "maximum-allocation-vcores",
}
