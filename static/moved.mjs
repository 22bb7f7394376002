// An old link to a section of the manual goes on to where that section is now.

function follow() {
  const link = document.getElementById(location.hash.slice(1))?.closest(".moved")?.querySelector("a");
  if (link) location.replace(link.href);
}

addEventListener("hashchange", follow);
follow();
