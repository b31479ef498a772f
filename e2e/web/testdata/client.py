"""Submits, reads and kills an application with yarn-api-client.

Usage: client.py MANAGER_URL SCRATCH_FILE
"""
import pathlib
import sys
import time

from yarn_api_client import ResourceManager

url, proof = sys.argv[1], pathlib.Path(sys.argv[2])
rm = ResourceManager([url])

info = rm.cluster_scheduler().data["scheduler"]["schedulerInfo"]
print("scheduler", info["type"], rm.cluster_scheduler_queue("default")["queuePath"])

app = rm.cluster_new_application().data["application-id"]
rm.cluster_submit_application({
    "application-id": app,
    "application-name": "by-python",
    "am-container-spec": {
        "commands": {"command": f"echo $WORD > {proof}.tmp && mv {proof}.tmp {proof} && sleep 600"},
        "environment": {"entry": [{"key": "WORD", "value": "hello"}]},
    },
    "resource": {"memory": 1024, "vCores": 1},
})
while not proof.exists():
    time.sleep(0.05)
print("ran", proof.read_text().strip())

print("listed", [a["name"] for a in rm.cluster_applications(states=["ACCEPTED"]).data["apps"]["app"]])
print("allocated", rm.cluster_metrics().data["clusterMetrics"]["allocatedMB"])
print("queue", rm.cluster_get_application_queue(app).data["queue"])
rm.cluster_application_kill(app)
print("ended", rm.cluster_application(app).data["app"]["finalStatus"])
