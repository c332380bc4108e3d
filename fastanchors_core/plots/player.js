// Plays the markup of player.py. Streamlit replaces that at will, so each player's place is kept here.
const places = new Map();

function placeOf(player) {
  const { key, starts } = player.dataset;
  // Without a frame of its own, a player follows the last one.
  if (!places.has(key)) places.set(key, { frame: starts ? 0 : null, isPlaying: Boolean(starts) });
  return places.get(key);
}

const lastOf = (player) => player.dataset.count - 1;
const frameOf = (player) => Math.min(placeOf(player).frame ?? Infinity, lastOf(player));
const isLive = (player) => player.classList.contains("fa-live");
const isMoving = (player) => placeOf(player).isPlaying || (isLive(player) && placeOf(player).frame === null);

function draw(player) {
  const place = placeOf(player), frame = String(frameOf(player));
  for (const part of player.querySelectorAll("[data-frames]")) {
    part.classList.toggle("fa-now", part.dataset.frames.split(" ").includes(frame));
  }
  const line = player.querySelector(".fa-chapter.fa-now");
  if (line) line.parentNode.scrollTop = line.offsetTop + line.offsetHeight - line.parentNode.clientHeight;
  player.querySelector("[data-do=play]").textContent = isMoving(player) ? "Pause" : "Play";
  if (place.isPlaying && !place.timer) {
    place.timer = setTimeout(() => advance(player.dataset.key), 1000 * player.dataset.pause);
  }
}

function go(player, frame, isPlaying) {
  const place = placeOf(player), isOver = frame >= lastOf(player) && (isPlaying || !isLive(player));
  clearTimeout(place.timer);
  Object.assign(place, { frame: isOver ? null : Math.max(frame, 0), isPlaying: isPlaying && !isOver, timer: null });
  draw(player);
}

function advance(key) {
  const player = document.querySelector(`.fa-player[data-key="${key}"]`);
  places.get(key).timer = null;
  if (player) go(player, frameOf(player) + 1, true);
}

document.addEventListener("click", ({ target }) => {
  const control = target.closest(".fa-player [data-do], .fa-chapter");
  if (!control) return;
  const player = control.closest(".fa-player"), frame = frameOf(player);
  const isAtEnd = frame === lastOf(player) && !isLive(player);
  const moves = {
    replay: [0, true],
    back: [frame - 1, false],
    next: [frame + 1, false],
    play: isMoving(player) ? [frame, false] : [isAtEnd ? 0 : frame, true],
  };
  go(player, ...(moves[control.dataset.do] ?? [Number(control.dataset.frames), false]));
});

const drawn = new WeakSet();
new MutationObserver(() => {
  for (const player of document.querySelectorAll(".fa-player")) {
    if (!drawn.has(player)) draw(drawn.add(player) && player);
  }
}).observe(document.body, { childList: true, subtree: true });
document.querySelectorAll(".fa-player").forEach(draw);
