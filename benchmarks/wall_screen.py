"""A wall screen's memory over a simulated day, in Chromium.

The page is the real one, on a site of 70 rooms. Its stream is replaced by one that gives a frame
for each second of a day, as fast as the page takes them, and its clock and timers run along. Each
of 30 devices moves every 2 s, and changes room every minute. Every ten minutes one is forgotten,
and a new one comes. The map is drawn once in a simulated minute.
"""

import tempfile

from tests.support import hospital
from tests.support.dashboard import chromium, serving
from tests.support.servers import Mosquitto

HOURS = 24
REPORTED = 1, 6, 12, 18, 24
DAY = """
const [timers, realNow] = [new Map(), performance.now.bind(performance)];
let [second, lastTimer, source] = [0, 0, null];
performance.now = () => realNow() + 1000 * second;
window.setInterval = (work, period) => timers.set(++lastTimer, [work, period / 1000]) && lastTimer;
window.clearInterval = (id) => timers.delete(id);
window.EventSource = class {
    constructor() { source = this; }
    close() {}
};

function frame() {
    const [now, whole] = [Date.now() / 1000 + second, second % 600 === 0];
    const [devices, events] = [[], []];
    for (let n = 0; n < 30; n++) {
        if (!whole && (second + n) % 2) continue;
        const device = n ? `cart-${n}` : `visitor-${Math.floor(second / 600)}`;
        const at = (n + Math.floor((second + 2 * n) / 60)) % 34;
        const [x, y] = [at % 7, Math.floor(at / 7)].map((cell) => 4 * (cell + Math.random()));
        const [floor, room] = ["6", `Room ${at + 1}`];
        const rest = { presence: "present", seen: now, zones: [{ floor, name: room }] };
        devices.push({ device, x, y, floor, room, radius95: 2, ...rest });
        if ((second + 2 * n) % 60 < 2)
            events.push({ id: `${n}/${second}`, device, type: "entered", zone: room, t: now });
    }
    const outlook = { broker: true, store: true, workers: 1, revisions: {} };
    return JSON.stringify({ now, whole, devices, events, outlook, truth: null });
}

window.pass = async (seconds) => {
    for (const end = second + seconds; second < end; second++) {
        source.onmessage({ data: frame() });
        for (const [work, period] of timers.values()) if (second % period < 1) work();
        await (second % 60 ? null : new Promise(requestAnimationFrame));
    }
};
"""


def main() -> None:
    """Print what the page holds after a garbage collection, at some hours."""
    with (
        Mosquitto() as broker,
        tempfile.TemporaryDirectory() as folder,
        serving(broker.url, f"sqlite:///{folder}/store.db") as served,
        chromium() as browser,
    ):
        served.store.site.put(hospital.site())
        page = browser.new_page()
        page.add_init_script(DAY)
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable")
        page.goto(f"{served.url}/#/live?wall")
        page.get_by_role("heading", name="radiofix").wait_for()
        page.evaluate("pass(1)")
        page.get_by_text("cart-1", exact=True).first.wait_for()
        first = None
        for hour in range(1, HOURS + 1):
            page.evaluate("pass(3600)")
            if hour in REPORTED:
                page.get_by_text(f"visitor-{6 * hour}").first.wait_for()
                meter.send("HeapProfiler.collectGarbage")
                held = {
                    m["name"]: m["value"] for m in meter.send("Performance.getMetrics")["metrics"]
                }
                heap = held["JSHeapUsedSize"] / 2**20
                first = first or heap
                print(
                    f"hour {hour:2}: {heap:.2f} MB of heap ({heap / first:.2f} of hour 1's),"
                    f" {held['Nodes']:.0f} nodes, {held['JSEventListeners']:.0f} listeners"
                )


if __name__ == "__main__":
    main()
