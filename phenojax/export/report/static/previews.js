// Loads the side files that previews.py writes, each only when it is about to be seen.

const PREVIEWS_KEPT = 200;
const previews = new Map(); // key to promise, oldest first
const received = new Map();

function receivePreview(key, preview) {
  received.set(key, preview);
}

/** Resolves to null if the file is missing or damaged. */
function loadPreview(key) {
  if (!previews.has(key)) {
    if (previews.size >= PREVIEWS_KEPT) previews.delete(previews.keys().next().value);
    previews.set(key, runSideFile(key));
  }
  return previews.get(key);
}

async function runSideFile(key) {
  const script = element("script", { src: `report/${key}.js` });
  await new Promise((done) => {
    script.onload = script.onerror = done;
    document.head.append(script);
  });
  script.remove();
  const preview = received.get(key);
  received.delete(key);
  if (!preview) byId("no-pictures").hidden = false;
  return preview ? unpacked(preview) : null;
}

function unpacked(preview) {
  const layers = preview.layers.map(({ name, points, organs }) => {
    const words = new DataView(bytesOf(points).buffer);
    const axis = (index) =>
      new Float32Array(words.byteLength / 4).map(
        (_, at) =>
          ((words.getUint32(4 * at, true) >> (10 * index)) & 1023) * preview.step +
          preview.corner[index],
      );
    return { name, x: axis(0), y: axis(1), z: axis(2), organs: bytesOf(organs) };
  });
  return { ...preview, layers };
}

function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
}
