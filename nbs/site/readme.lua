-- The README is the home page as seen from the top of the repository, so its links lead into nbs/.
if not quarto.doc.is_format("gfm") then
  return {}
end

local function in_repository(target)
  return (target:match("^%a+:") or target:match("^#")) and target or "nbs/" .. target:gsub("^/", "")
end

function Link(link)
  if link.target:match("%.qmd") then -- the reference exists only on the site
    return link.content
  end
  link.target = in_repository(link.target)
  return link
end

-- Quarto would write a picture that has a description as HTML.
function Image(image)
  return pandoc.Image(image.attributes["fig-alt"] or image.caption, image.src)
end

function Pandoc(document)
  local banner = "<!-- nbdev-readme writes this file from nbs/index.ipynb. Edit the notebook. -->"
  document.blocks:insert(1, pandoc.BlockQuote(pandoc.Para(pandoc.utils.stringify(document.meta.description))))
  document.blocks:insert(1, pandoc.RawBlock("html", banner))
  return document
end
