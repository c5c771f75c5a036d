package nvmlapi

// absentFunctions are those that the real card does not support either, so NOT_SUPPORTED is
// their modelled answer. It was passed through to a virtual machine alone, and had no NVLink there.
func absentFunctions() table {
	absent := table{}
	for _, name := range []string{
		"nvmlDeviceGetActiveVgpus",
		"nvmlDeviceGetAttributes",
		"nvmlDeviceGetAttributes_v2",
		"nvmlDeviceGetAutoBoostedClocksEnabled",
		"nvmlDeviceGetBridgeChipInfo",
		"nvmlDeviceGetClkMonStatus",
		"nvmlDeviceGetCoolerInfo",
		"nvmlDeviceGetCreatableVgpus",
		"nvmlDeviceGetDramEncryptionMode",
		"nvmlDeviceGetDriverModel",
		"nvmlDeviceGetDriverModel_v2",
		"nvmlDeviceGetGpuOperationMode",
		"nvmlDeviceGetHostVgpuMode",
		"nvmlDeviceGetHostname_v1",
		"nvmlDeviceGetLastBBXFlushTime",
		"nvmlDeviceGetNumaNodeId",
		"nvmlDeviceGetNvLinkCapability",
		"nvmlDeviceGetNvLinkErrorCounter",
		"nvmlDeviceGetNvLinkInfo",
		"nvmlDeviceGetNvLinkRemoteDeviceType",
		"nvmlDeviceGetNvLinkRemotePciInfo",
		"nvmlDeviceGetNvLinkRemotePciInfo_v2",
		"nvmlDeviceGetNvLinkState",
		"nvmlDeviceGetNvLinkUtilizationControl",
		"nvmlDeviceGetNvLinkUtilizationCounter",
		"nvmlDeviceGetNvLinkVersion",
		"nvmlDeviceGetNvlinkBwMode",
		"nvmlDeviceGetNvlinkSupportedBwModes",
		"nvmlDeviceGetPgpuMetadataString",
		"nvmlDeviceGetRetiredPages",
		"nvmlDeviceGetRetiredPagesPendingStatus",
		"nvmlDeviceGetRetiredPages_v2",
		"nvmlDeviceGetSramUniqueUncorrectedEccErrorCounts",
		"nvmlDeviceGetSupportedVgpus",
		"nvmlDeviceGetVgpuCapabilities",
		"nvmlDeviceGetVgpuHeterogeneousMode",
		"nvmlDeviceGetVgpuInstancesUtilizationInfo",
		"nvmlDeviceGetVgpuMetadata",
		"nvmlDeviceGetVgpuProcessUtilization",
		"nvmlDeviceGetVgpuProcessesUtilizationInfo",
		"nvmlDeviceGetVgpuSchedulerCapabilities",
		"nvmlDeviceGetVgpuSchedulerLog",
		"nvmlDeviceGetVgpuSchedulerState",
		"nvmlDeviceGetVgpuUtilization",
		"nvmlDeviceWorkloadPowerProfileGetCurrentProfiles",
		"nvmlDeviceWorkloadPowerProfileGetProfilesInfo",
	} {
		absent[name] = declined
	}
	return absent
}
