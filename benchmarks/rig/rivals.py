"""What a worker is measured against: a process that takes `relay|script PORT QOS STORE DATA`."""

import json
import sys
from collections.abc import Callable

import msgpack
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

Answer = Callable[[str, bytes], bytes]


def script(store_url: str, data: str) -> Answer:
    """What a user would write: scikit-learn's k-NN a scan at a time, smoothed through Redis."""
    import numpy as np
    import redis
    from sklearn.neighbors import KNeighborsRegressor

    from benchmarks.rig.site import survey

    scans, store = survey(data), redis.Redis.from_url(store_url)
    knn = KNeighborsRegressor(5, weights="distance").fit(
        scans.dense(-105.0).astype(float), scans.xy
    )

    def answer(device: str, payload: bytes) -> bytes:
        frame = msgpack.unpackb(payload)
        xy = knn.predict([[frame["rssi"].get(name, -105.0) for name in scans.transmitters]])[0]
        if before := store.get(device):
            xy = (xy + np.frombuffer(before)) / 2
        store.set(device, xy.tobytes())
        return json.dumps({"device": device, "t": frame["t"], "x": xy[0], "y": xy[1]}).encode()

    return answer


def serve(answer: Answer, port: int, qos: int) -> None:
    """Answer each scan from paho's callback, on MQTT 5 and with the worker's in-flight limits."""

    def on_message(client: paho.Client, _: object, message: paho.MQTTMessage) -> None:
        device = message.topic.rpartition("/")[2]
        client.publish(f"radiofix/default/location/{device}", answer(device, message.payload), qos)

    client = paho.Client(CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
    client.on_message = on_message
    client.on_subscribe = lambda *_: print("ready", flush=True)
    connect_properties = Properties(PacketTypes.CONNECT)
    connect_properties.ReceiveMaximum = 20_000
    client.connect("127.0.0.1", port, properties=connect_properties)
    client.subscribe("$share/rival/radiofix/default/scan/+", qos)
    client.loop_forever()


if __name__ == "__main__":
    name, port, qos, store_url, data = sys.argv[1:]
    answer = script(store_url, data) if name == "script" else lambda _, frame: frame
    serve(answer, int(port), int(qos))
